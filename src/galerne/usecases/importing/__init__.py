"""Imports. The client reads files into plain data; here that becomes the operations of one ordinary change."""
