"""`outline` puts a report into words once; each format then only lays that document out."""
