"""Planning and execution of household tasks that are specified in a conversation."""
