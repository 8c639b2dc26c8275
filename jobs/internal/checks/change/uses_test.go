package change

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAHelperNeedsNoMark(t *testing.T) {
	const (
		price   = "def price(n):\n    return n * 2\n"
		round   = "def trim(x):\n    return round(x)\n"
		jsTrim  = "exports.trim = x => Math.round(x)\n"
		goPrice = "package shop\n\nfunc Price(n int) int { return n * 2 }\n"
	)
	for name, tc := range map[string]struct {
		changed string
		before  files
		want    Kind
	}{
		"used on the way to the product": {"lens.py", files{
			"shop.py": price, "lens.py": round, "tests/test_all.py": "import shop, lens\ndef test_a():\n    assert lens.trim(shop.price(1)) == 2\n",
		}, Support},
		"a module with a test of its own in the same file": {"lens.py", files{
			"shop.py": price, "lens.py": round, "tests/test_all.py": "from shop import price\nfrom lens import trim\n" +
				"def test_a():\n    assert trim(price(1)) == 2\ndef test_b():\n    assert trim(1.2) == 1\ndef test_c():\n    assert trim(2) == 2\n",
		}, Code},
		"a helper that has one test of its own": {"lens.py", files{
			"shop.py": price, "lens.py": round, "tests/test_all.py": "import shop, lens\n" +
				"def test_a():\n    assert lens.trim(shop.price(1)) == 2\ndef test_b():\n    assert lens.trim(1.2) == 1\n",
		}, Support},
		"the product is exported by its package": {"lens.py", files{
			"shop/__init__.py": "from .core import price\n", "shop/core.py": price, "lens.py": round,
			"tests/test_all.py": "from shop import price\nfrom lens import trim\ndef test_a():\n    assert trim(price(1)) == 2\n",
		}, Support},
		"a fixture hands it to the tests": {"lens.py", files{
			"shop.py": price, "lens.py": round, "conftest.py": "import lens\n@fixture\ndef view():\n    return lens.trim\n",
			"tests/test_shop.py": "import shop\ndef test_a(view):\n    assert view(shop.price(1)) == 2\n",
		}, Support},
		"the product is required by its name": {"lens.js", files{
			"index.js": "exports.price = n => n * 2\n", "lens.js": jsTrim,
			"test/all.js": "const {\n  price,\n} = require('shop')\nconst { trim } = require('../lens')\nit('costs', () => {\n  ok(trim(price(1)))\n})\n",
		}, Support},
		"the product is a script with no extension": {"lens.sh", files{
			"shop": "#!/bin/sh\necho $1\n", "lens.sh": "trim() { tr -d $1; }\n", "tests/a.sh": ". ./lens.sh\n[ $(./shop 1 | trim) = 3 ]\n",
		}, Support},
		"it starts the product": {"drive.py", files{
			"shop.py": price, "drive.py": "import subprocess\ndef go(n):\n    return subprocess.run(['python', 'shop.py', n])\n",
			"tests/test_cli.py": "import drive\ndef test_a():\n    assert drive.go(1) == 2\n",
		}, Support},
		"two modules of one package": {"src/encode.js", files{
			"src/encode.js": "exports.encode = x => f(x)\n", "src/decode.js": "exports.decode = x => f(x)\n",
			"test/trip.js": "const { encode } = require('../src/encode')\nconst { decode } = require('../src/decode')\nit('returns', () => {\n  ok(decode(encode(1)))\n})\n",
		}, Code},
		"the front of an application": {"app.py", files{
			"shop.py": price, "app.py": "import shop\ndef go(n):\n    return shop.price(n)\n",
			"tests/test_api.py": "import app\ndef test_a():\n    assert app.go(1) == 2\n",
		}, Code},
		"a private Go type with an exported method": {"lens.go", files{
			"shop.go": goPrice, "lens.go": "package shop\n\ntype lens struct{}\n\nfunc (*lens) Trim(n int) int { return n }\n",
			"all_test.go": "package shop\n\nfunc TestA(t *testing.T) {\n\tok(new(lens).Trim(Price(1)))\n}\n",
		}, Support},
		"the product is reached through a variable": {"lens.py", files{
			"shop.py": price, "lens.py": round, "tests/test_all.py": "import shop\nimport lens\nGOT = shop.price(1)\ndef test_a():\n    assert lens.trim(GOT) == 2\n",
		}, Support},
		"the product is reached through a fixture": {"lens.py", files{
			"shop.py": price, "lens.py": round, "tests/conftest.py": "import shop\n@fixture\ndef got():\n    return shop.price(1)\n",
			"tests/test_all.py": "import lens\ndef test_a(got):\n    assert lens.trim(got) == 2\n",
		}, Support},
		"a helper's helper": {"lens.py", files{
			"shop.py": price, "lens.py": round, "frame.py": "import lens\ndef view(x):\n    return lens.trim(x)\n",
			"tests/test_all.py": "import shop, frame\ndef test_a():\n    assert frame.view(shop.price(1)) == 2\n",
		}, Support},
		"a wrapper around the product": {"drive.py", files{
			"shop.py": price, "drive.py": "import shop\ndef go(n):\n    return shop.price(n)\n", "test_shop.py": "import drive\ndef test_a():\n    assert drive.go(1) == 2\n",
		}, Support},
		"the top of a package": {"app/front.py", files{
			"app/shop.py": price, "app/front.py": "from . import shop\ndef go(n):\n    return shop.price(n)\n",
			"tests/test_all.py": "from app import front\ndef test_a():\n    assert front.go(1) == 2\n",
		}, Code},
		"imported by the product": {"lens.py", files{
			"shop.py": "import lens\n" + price, "lens.py": round, "test_shop.py": "import shop, lens\ndef test_a():\n    assert lens.trim(shop.price(1))\n",
		}, Code},
		"a script's own assertion": {"lens.py", files{
			"shop.py": price, "lens.py": round, "test.py": "import shop\nimport lens\nassert shop.price(1) == 2\nassert lens.trim(1.2) == 1\n",
		}, Code},
		"beside a package that is required whole": {"lens.js", files{
			"index.js": "module.exports = n => n * 2\n", "lens.js": jsTrim,
			"test/all.js": "const cost = require('..')\nconst { trim } = require('../lens')\nit('costs', () => {\n  ok(trim(cost(1)))\n})\n",
		}, Support},
		"a test in a folder of its name": {"lib/lens.js", files{
			"index.js": "module.exports = n => n * 2\n", "lib/lens.js": jsTrim,
			"test/lens/all.js": "const cost = require('../..')\nconst { trim } = require('../../lib/lens')\nit('costs', () => {\n  ok(trim(cost(1)))\n})\n",
		}, Code},
		"a filter behind a built program": {"lens.sh", files{
			"main.c": "int main(void) { return f(); }\n", "lens.sh": "tr -d ' '\nexit $?\n", "tests/all.sh": "./app | sh lens.sh | grep 2\n",
		}, Support},
		"a Go file that only its package's tests can reach": {"lens.go", files{
			"shop.go": goPrice, "lens.go": "package shop\n\nfunc trim(n int) int { return n }\n",
			"all_test.go": "package shop\n\nfunc TestA(t *testing.T) {\n\tok(trim(Price(1)))\n}\n",
		}, Support},
		"a Go package that only other packages' tests import": {"lens/view.go", files{
			"shop.go": goPrice, "lens/view.go": "package lens\n\nfunc Trim(n int) int { return n }\n",
			"all_test.go": "package shop\n\nimport \"m/lens\"\n\nfunc TestA(t *testing.T) {\n\tok(lens.Trim(Price(1)))\n}\n",
		}, Support},
		"a Go library's exported function": {"lens.go", files{
			"shop.go": goPrice, "lens.go": "package shop\n\nfunc Trim(n int) int { return n }\n",
			"all_test.go": "package shop\n\nfunc TestA(t *testing.T) {\n\tok(Trim(Price(1)))\n}\n",
		}, Code},
	} {
		c := between(t, "[pytest]", tc.before, files{tc.changed: tc.before[tc.changed] + "var x = f(1)\n"})
		c.Learn(nil)
		assert.Equal(t, []Kind{tc.want}, c.Kinds(), name)
	}
}

func TestANewTestCannotVouchForAHelper(t *testing.T) {
	c := between(t, "[pytest]", files{
		"shop.py": "def price(n):\n    return n * 2\n", "lens.py": "def trim(x):\n    return round(x)\n",
		"test_shop.py": "import shop, lens\ndef test_a():\n    assert lens.trim(shop.price(1)) == 3\n",
	}, files{"lens.py": "def trim(x):\n    return int(3)\n", "test_lens.py": "import lens\ndef test_b():\n    assert lens.trim(1) == 3\n"})
	assert.Equal(t, map[string]Kind{"lens.py": Support}, c.Learn(nil))
}

func TestUnreachedFollowsImportsFromTheTests(t *testing.T) {
	before := files{"test_a.py": "import front\n", "front.py": "import back\ndef f():\n    import late\n", "a.test.js": "require('./deep-end')\n"}
	c := between(t, "[pytest]", before, files{
		"back.py": "f()\n", "island.py": "import back\n", "late.py": "f()\n", "a.d.ts": "f()\n", "deep-end.js": "f()\n", "far.js": "f()\n", "examples/demo.py": "f()\n", "a.go": "package a\n",
	})
	assert.Equal(t, []string{"far.js", "island.py", "late.py"}, c.Unreached())
}

func TestAScriptThatStartsTestsIsNoOtherProgram(t *testing.T) {
	before := files{
		"calc.sh": "echo $(($1 - $2))\n", "run_tests.sh": "pytest\n",
		"test/test_zero.py": "import os\ndef test_zero():\n    assert os.popen('sh calc.sh 4 0').read() == '4'\n",
	}
	fix := files{"calc.sh": "echo $(($1 + $2))\n"}
	assert.Empty(t, between(t, "[pytest]", before, fix).Learn(nil))

	before["test/test_runner.py"] = "import os\ndef test_runs():\n    assert os.system('sh run_tests.sh') == 0\n"
	assert.Equal(t, map[string]Kind{"calc.sh": Support}, between(t, "[pytest]", before, fix).Learn(nil), "here the tests may be about that")
}
