"""The libraries that the worker runs on: which builds of torch there are, and installing one."""
