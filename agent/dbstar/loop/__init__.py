"""The DS-STAR loop and its roles. Start reading at `dsstar.py`."""
