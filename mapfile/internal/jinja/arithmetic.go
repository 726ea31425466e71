package jinja

import (
	"math"
	"math/big"
	"slices"
	"strings"
)

const tooLarge = "this number is too large; whole numbers have 64 bits, and 53 when mixed with decimals"

func (r *renderer) integer(value any) int {
	switch v := value.(type) {
	case int:
		return v
	case bool:
		if v {
			return 1
		}
	default:
		r.wrongType("a whole number", value)
	}
	return 0
}

func (r *renderer) float(value any) float64 {
	if f, ok := value.(float64); ok {
		return f
	}
	if !isNumber(value) {
		r.wrongType("a number", value)
	}
	return float64(r.within(r.integer(value), 1<<53))
}

func (r *renderer) within(n int, limit int64) int {
	if int64(n) > limit || int64(n) < -limit {
		r.refuse(tooLarge)
	}
	return n
}

func (r *renderer) finite(f float64) float64 {
	if math.IsInf(f, 0) || math.IsNaN(f) {
		r.refuse(tooLarge)
	}
	return f
}

func (r *renderer) truncate(value any) int {
	f, ok := value.(float64)
	if !ok {
		return r.integer(value)
	}
	if math.Abs(f) >= math.MaxInt {
		r.refuse(tooLarge)
	}
	return int(f)
}

func (r *renderer) signed(op string, value any) any {
	if op == "-" {
		return r.numeric("*", value, -1)
	}
	return r.numeric("*", value, 1)
}

func (r *renderer) arithmetic(op string, a, b any) any {
	x, isSequence := elements(a)
	y, _ := elements(b)
	switch {
	case isNumber(a) && isNumber(b):
		return r.numeric(op, a, b)
	case op == "%" && is[string](a):
		return r.percent(r.text(a), b)
	case op == "+" && is[string](a) && is[string](b):
		return r.join([]any{a, b}, "")
	case op == "+" && isSequence && is[tuple](a) == is[tuple](b) && is[*list](a) == is[*list](b):
		r.spend(objectSteps + len(x) + len(y))
		return sameKind(a, slices.Concat(x, y))
	case op == "*" && isNumber(a):
		return r.arithmetic(op, b, a)
	case op == "*" && is[string](a):
		return r.repeat(r.text(a), r.integer(b))
	case op == "*" && isSequence:
		count := min(max(r.integer(b), 0), maxSteps)
		r.spend(objectSteps + itemSteps*min(r.multiply(len(x), count), maxSteps))
		return sameKind(a, slices.Repeat(x, count))
	}
	return r.fail("cannot use %s on %s and %s", op, r.describe(a), r.describe(b))
}

func (r *renderer) repeat(text string, count int) string {
	count = min(max(count, 0), maxText+1)
	r.spendText(r.multiply(len(text), count))
	return strings.Repeat(text, count)
}

func (r *renderer) numeric(op string, a, b any) any {
	if (op == "/" || op == "//" || op == "%") && !r.truth(b) {
		r.fail("division by zero")
	}
	if op == "**" {
		return r.power(r.integer(a), r.integer(b))
	}
	if op == "/" || !isNumber(a) || is[float64](a) || is[float64](b) {
		return r.finite(floatArithmetic(op, r.float(a), r.float(b)))
	}
	x, y := r.within(r.integer(a), math.MaxInt), r.within(r.integer(b), math.MaxInt)
	switch op {
	case "*":
		return r.multiply(x, y)
	case "+", "-":
		if op == "-" {
			y = -y
		}
		if (x+y > x) != (y > 0) {
			r.refuse(tooLarge)
		}
		return x + y
	}
	quotient, rest := x/y, x%y
	if rest != 0 && (rest < 0) != (y < 0) { // Python rounds down, Go towards zero.
		quotient, rest = quotient-1, rest+y
	}
	if op == "%" {
		return rest
	}
	return quotient
}

func (r *renderer) multiply(x, y int) int {
	if x != 0 && (x*y/x != y || x*y == math.MinInt) {
		r.refuse(tooLarge)
	}
	return x * y
}

func (r *renderer) power(base, exponent int) int {
	if base < 0 || exponent < 0 { // Jinja's -2 ** n changes its sign with how n is written.
		r.refuse("** is not supported for negative numbers")
	}
	if base > 1 && exponent >= 64 {
		r.refuse(tooLarge)
	}
	result := new(big.Int).Exp(big.NewInt(int64(base)), big.NewInt(int64(exponent)), nil)
	if result.Cmp(big.NewInt(math.MaxInt)) > 0 {
		r.refuse(tooLarge)
	}
	return int(result.Int64())
}

func floatArithmetic(op string, x, y float64) float64 {
	switch op {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "/":
		return x / y
	}
	rest := math.Mod(x, y)
	quotient := (x - rest) / y
	if rest != 0 && (rest < 0) != (y < 0) {
		quotient, rest = quotient-1, rest+y
	}
	if op == "%" {
		return math.Copysign(rest, y)
	}
	whole := math.Floor(quotient)
	if quotient-whole > 0.5 {
		whole++
	}
	return math.Copysign(whole, x/y)
}
