"""What a whole clip's objects come to: paths, speeds, counts and files."""
