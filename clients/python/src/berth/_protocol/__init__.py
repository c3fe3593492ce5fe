"""The protocol, written once for both clients.

Nothing here touches a socket, a thread or an event loop. It is coroutines that await only a Runtime. The
asyncio runtime suspends them as usual. The blocking one never does: its methods block and return, so one
step runs such a coroutine to its end.
"""
