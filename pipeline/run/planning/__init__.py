"""Before any worker starts: which rows there are, how each is to be spoken, and which are left."""
