"""The package's name in printed values, such as `pyth.float32`. `pyth run` makes it "torch"."""

package = "pyth"
