"""The one time axis, with its zones and model calendars; climatology; and splits in time."""
