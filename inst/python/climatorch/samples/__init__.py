"""What goes into a model: cases, windows or maps, each with its keys and its way to split."""
