"""How values are laid out in targets that hold only arrays or only fields.

What a target has no place for is described by a form: JSON that users keep with their files, and
that every later release must read. docs/schema.md defines it.
"""
