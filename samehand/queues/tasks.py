"""The names of the Celery tasks, for senders, who have no need to import the code behind them."""

INDEX = "samehand.index"
REDO = "samehand.redo"
JUDGE = "samehand.judge"
LINK = "samehand.link"
MATCH = "samehand.match"
GROUP = "samehand.group"
NAMES = (INDEX, REDO, JUDGE, LINK, MATCH, GROUP)
