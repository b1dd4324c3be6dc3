"""The tuned grower. Begin with `growing.py`; `records.py` has what its functions pass around."""
