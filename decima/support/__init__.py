"""What any part may need: writing files and knowing our own, text, threads and the size of this machine."""
