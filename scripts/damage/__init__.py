"""Takes of real speech, damaged in known ways."""
