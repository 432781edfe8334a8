"""The engine over time. The past enters only as hypotheses that the new frame can reject."""
