"""The helpers with which users prepare their data."""
