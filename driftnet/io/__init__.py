"""Files in and out: fields, tracks and downloads."""
