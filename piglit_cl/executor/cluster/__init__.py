"""Distributes jobs over a Dask cluster, whose nodes run them in local worker processes."""
