"""What any part may need: writing files, text, threads and the size of this machine."""
