"""Delivers outside effects and webhooks' events, so that no other function waits for a receiver."""

from countersign.handlers import send
from countersign.logs import discreet

handler = discreet(send)
