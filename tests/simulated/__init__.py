"""A stand-in for DSH and the bridge, on which the whole service runs in virtual time. `test_contract` keeps it true."""
