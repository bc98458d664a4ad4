"""What a memory is, where it is filed, who may see it, and how its file is read and written."""
