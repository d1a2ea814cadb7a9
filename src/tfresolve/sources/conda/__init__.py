"""conda's half. Only this package imports py-rattler."""
