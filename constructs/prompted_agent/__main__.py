import sys

from prompted_agent.cli import main

sys.exit(main())
