"""Scenes, fakes and clients that several test modules share."""
