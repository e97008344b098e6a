/** The other three languages need compilers, and are in `scripts/cheat_trials.ts`. */
import { IS_LONG } from "../../support/needs.ts";
import { JAVASCRIPT_SHOP } from "../../support/shop/javascript.ts";
import { PYTHON_SHOP } from "../../support/shop/python.ts";
import { shopSuite } from "../../support/shop/suite.ts";

shopSuite(PYTHON_SHOP);
// The tests of the cluster run this one in any case.
if (IS_LONG) shopSuite(JAVASCRIPT_SHOP);
