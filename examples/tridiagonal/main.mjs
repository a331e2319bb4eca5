import * as rod from "rod";

console.log("registered:", rod.futhark.isRegistered("tridiagonal"));
const temperatures = rod.settle(1, [1, 1, 1]).toArray();
console.log(temperatures.map((x) => x.toFixed(1)).join(" "));
try {
  rod.settle(0, [1, 1, 1]);
} catch (error) {
  console.log(error.message);
}
