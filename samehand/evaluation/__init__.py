"""Accuracy on pages whose writers are known."""
