"""The version of each stored format, apart from its code so that checking them loads little.

A database's version is the number of its migrations.
"""

SETTINGS = 1
MEMORY = 1
SECRETS = 1
SERVICE = 1
WATCH = 1
WEB_TOKEN = 1
