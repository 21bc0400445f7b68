"""`./dev test --aws`: settles, in your own account, what no test on a laptop can."""

import sys

from proof.running import main

sys.exit(main(sys.argv[1:]))
