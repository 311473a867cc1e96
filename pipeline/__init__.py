"""What a job is: manifests, runs, and what is made from them."""
