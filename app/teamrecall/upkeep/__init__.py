"""What a team should write or mend next, and the daily chores."""
