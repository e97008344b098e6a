import jsDockerfile from "../../bundles/example-js/Dockerfile" with { type: "text" };
import jsDescription from "../../bundles/example-js/description.md" with { type: "text" };
import jsHiddenSplitTest from "../../bundles/example-js/hidden/test/split.test.js" with { type: "text" };
import jsPatch from "../../bundles/example-js/patch.diff" with { type: "text" };
import jsPackageJson from "../../bundles/example-js/repo/package.json" with { type: "text" };
import jsSrcMoney from "../../bundles/example-js/repo/src/money.js" with { type: "text" };
import jsSrcSplit from "../../bundles/example-js/repo/src/split.js" with { type: "text" };
import jsTestMoneyTest from "../../bundles/example-js/repo/test/money.test.js" with { type: "text" };
import jsTaskJson from "../../bundles/example-js/task.json" with { type: "text" };
import miniDockerfile from "../../bundles/example-mini/Dockerfile" with { type: "text" };
import miniDescription from "../../bundles/example-mini/description.md" with { type: "text" };
import miniHiddenTestTimetable from "../../bundles/example-mini/hidden/tests/test_timetable.py" with {
  type: "text",
};
import miniPatch from "../../bundles/example-mini/patch.diff" with { type: "text" };
import miniRoomsInit from "../../bundles/example-mini/repo/rooms/__init__.py" with { type: "text" };
import miniRoomsClock from "../../bundles/example-mini/repo/rooms/clock.py" with { type: "text" };
import miniRoomsTimetable from "../../bundles/example-mini/repo/rooms/timetable.py" with { type: "text" };
import miniTestsInit from "../../bundles/example-mini/repo/tests/__init__.py" with { type: "text" };
import miniTestsTestClock from "../../bundles/example-mini/repo/tests/test_clock.py" with { type: "text" };
import miniTaskJson from "../../bundles/example-mini/task.json" with { type: "text" };
import commandSmokePack from "../../packs/command-smoke-v1.yaml" with { type: "text" };
import daytonaProviderParityPack from "../../packs/daytona-provider-parity-v1.yaml" with { type: "text" };
import calculator from "../../packs/fixtures/coding/calculator/calculator.py" with { type: "text" };
import calculatorVerify from "../../packs/fixtures/coding/calculator/verify.py" with { type: "text" };
import inventory from "../../packs/fixtures/coding/inventory/inventory.py" with { type: "text" };
import inventoryVerify from "../../packs/fixtures/coding/inventory/verify.py" with { type: "text" };
import slugs from "../../packs/fixtures/coding/slugs/slugs.py" with { type: "text" };
import slugsVerify from "../../packs/fixtures/coding/slugs/verify.py" with { type: "text" };
import complaint from "../../packs/fixtures/complaint.txt" with { type: "text" };
import ferryFares from "../../packs/fixtures/ferry/fares.py" with { type: "text" };
import ferryTestFares from "../../packs/fixtures/ferry/test_fares.py" with { type: "text" };
import ferryVerify from "../../packs/fixtures/ferry/verify.py" with { type: "text" };
import timetable from "../../packs/fixtures/timetable.py" with { type: "text" };
import piActivationPack from "../../packs/pi-activation-v1.yaml" with { type: "text" };
import piTemplatePack from "../../packs/pi-template-v1.yaml" with { type: "text" };
import samplePack from "../../packs/sample-v1.yaml" with { type: "text" };

/** Every file of bundles/ and packs/, so that the executable alone can write them out. */
export const EXAMPLE_FILES: Record<string, string> = {
  "bundles/example-js/Dockerfile": jsDockerfile,
  "bundles/example-js/description.md": jsDescription,
  "bundles/example-js/hidden/test/split.test.js": jsHiddenSplitTest,
  "bundles/example-js/patch.diff": jsPatch,
  "bundles/example-js/repo/package.json": jsPackageJson,
  "bundles/example-js/repo/src/money.js": jsSrcMoney,
  "bundles/example-js/repo/src/split.js": jsSrcSplit,
  "bundles/example-js/repo/test/money.test.js": jsTestMoneyTest,
  "bundles/example-js/task.json": jsTaskJson,
  "bundles/example-mini/Dockerfile": miniDockerfile,
  "bundles/example-mini/description.md": miniDescription,
  "bundles/example-mini/hidden/tests/test_timetable.py": miniHiddenTestTimetable,
  "bundles/example-mini/patch.diff": miniPatch,
  "bundles/example-mini/repo/rooms/__init__.py": miniRoomsInit,
  "bundles/example-mini/repo/rooms/clock.py": miniRoomsClock,
  "bundles/example-mini/repo/rooms/timetable.py": miniRoomsTimetable,
  "bundles/example-mini/repo/tests/__init__.py": miniTestsInit,
  "bundles/example-mini/repo/tests/test_clock.py": miniTestsTestClock,
  "bundles/example-mini/task.json": miniTaskJson,
  "packs/command-smoke-v1.yaml": commandSmokePack,
  "packs/daytona-provider-parity-v1.yaml": daytonaProviderParityPack,
  "packs/fixtures/coding/calculator/calculator.py": calculator,
  "packs/fixtures/coding/calculator/verify.py": calculatorVerify,
  "packs/fixtures/coding/inventory/inventory.py": inventory,
  "packs/fixtures/coding/inventory/verify.py": inventoryVerify,
  "packs/fixtures/coding/slugs/slugs.py": slugs,
  "packs/fixtures/coding/slugs/verify.py": slugsVerify,
  "packs/fixtures/complaint.txt": complaint,
  "packs/fixtures/ferry/fares.py": ferryFares,
  "packs/fixtures/ferry/test_fares.py": ferryTestFares,
  "packs/fixtures/ferry/verify.py": ferryVerify,
  "packs/fixtures/timetable.py": timetable,
  "packs/pi-activation-v1.yaml": piActivationPack,
  "packs/pi-template-v1.yaml": piTemplatePack,
  "packs/sample-v1.yaml": samplePack,
};
