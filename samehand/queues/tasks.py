"""The names of the Celery tasks, for senders, who have no need to import the code behind them."""

INDEX = "samehand.index"
REDO = "samehand.redo"
JUDGE = "samehand.judge"
LINK = "samehand.link"
GROUP = "samehand.group"
NAMES = (INDEX, REDO, JUDGE, LINK, GROUP)
