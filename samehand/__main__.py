from samehand.cli.main import main

raise SystemExit(main())
