"""What comes out of a model: how each kind of target is encoded, learned and calibrated."""
