"""All compiled code: small functions on arrays, which trust their callers to have checked.

`grow/` builds trees and `predict/` sends rows down them. The modules here serve both.
"""
