"""Which columns the stack reads as words, and the two ways in which words leak."""
