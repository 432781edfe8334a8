"""Many clips, on Dask. `sureflow.batch` has the public names."""
