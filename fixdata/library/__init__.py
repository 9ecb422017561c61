"""`fixdata.save`, `fixdata.cached` and `fixdata.dataset`."""
