from decima.cli import main

raise SystemExit(main())
