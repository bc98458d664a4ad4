"""A notebook's files, rules and delivery: the one package that both the server and the client use.

It needs the standard library only, because a cloud routine has nothing but a git clone.
"""
