# As release 1.0 left it.
name: old
version: 1.0
image: cache:1
size: 3
