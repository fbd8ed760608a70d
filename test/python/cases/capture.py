"""Programs whose host code could easily come to read the GPU's memory, or to copy to it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

TABLE = np.arange(64 * 32, dtype=np.float32).reshape(64, 32)
ROWS = -TABLE[:2]
TYPES = """
!table = tensor<64x32xf32>
!rows = tensor<2x32xf32>"""
AT_POSITION = """
  %n = tensor.extract %position[] : tensor<i64>
  %at = arith.index_cast %n : i64 to index"""


class Case(NamedTuple):
    text: str
    inputs: Callable
    """Takes an index, which is in bounds from 0 to 62."""


def position(at):
    return np.array(at, np.int64)


INDEXED = {
    "slice": Case(
        f"""{TYPES}
        func.func @f(%table: !table, %position: tensor<i64>) -> !rows {{ {AT_POSITION}
          %rows = tensor.extract_slice %table[%at, 0] [2, 32] [1, 1] : !table to !rows
          return %rows : !rows
        }}""",
        lambda at: (TABLE, position(at)),
    ),
    "update": Case(
        f"""{TYPES}
        func.func @f(%table: !table, %rows: !rows, %position: tensor<i64>) -> !table {{ {AT_POSITION}
          %new = tensor.insert_slice %rows into %table[%at, 0] [2, 32] [1, 1] : !rows into !table
          return %new : !table
        }}""",
        lambda at: (TABLE, ROWS, position(at)),
    ),
    "element": Case(
        f"""{TYPES}
        func.func @f(%table: !table, %position: tensor<i64>) -> !table {{ {AT_POSITION}
          %c3 = arith.constant 3 : index
          %old = tensor.extract %table[%at, %c3] : !table
          %new = tensor.insert %old into %table[%c3, %c3] : !table
          return %new : !table
        }}""",
        lambda at: (TABLE, position(at)),
    ),
    "gather": Case(
        f"""{TYPES}
        func.func @f(%table: !table, %positions: tensor<2xindex>) -> !rows {{
          %rows = tensor.generate {{
          ^bb0(%i: index, %j: index):
            %at = tensor.extract %positions[%i] : tensor<2xindex>
            %x = tensor.extract %table[%at, %j] : !table
            tensor.yield %x : f32
          }} : !rows
          return %rows : !rows
        }}""",
        lambda at: (TABLE, np.int64([5, at])),
    ),
    "scatter": Case(
        f"""{TYPES}
        func.func @f(%table: !table, %rows: !rows, %positions: tensor<2xi64>) -> !table {{
          %new = refold.scatter %rows into %table[%positions : tensor<2xi64>] : !rows into !table
          return %new : !table
        }}""",
        lambda at: (TABLE, ROWS, np.int64([5, at])),
    ),
}

RESHAPE = Case(
    """
    func.func @f(%x: tensor<?x?xf32>, %rows: index, %columns: index) -> tensor<?x?xf32> {
      %shape = tensor.from_elements %rows, %columns : tensor<2xindex>
      %y = tensor.reshape %x(%shape) : (tensor<?x?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
      %z = arith.addf %y, %y : tensor<?x?xf32>
      return %z : tensor<?x?xf32>
    }""",
    lambda _: (TABLE, 16, 128),
)


def add_up(count):
    """One kernel that takes `count` tensors."""
    arguments = ", ".join(f"%x{n}: tensor<4xi32>" for n in range(count))
    inputs = ", ".join(f"%a{n} = %x{n}[%i] : tensor<4xi32>" for n in range(count))
    sums = " ".join(
        f"%s{n} = arith.addi {f'%s{n - 1}' if n > 1 else '%a0'}, %a{n} : i32"
        for n in range(1, count)
    )
    return Case(
        f"""func.func @f({arguments}) -> tensor<4xi32> {{
          %y = refold.map_reduce (%i = 4) ins({inputs}) {{ {sums} refold.yield %s{count - 1} : i32 }}
            outs([%i] : tensor<4xi32>)
          return %y : tensor<4xi32>
        }}""",
        lambda _: [np.int32([1, n, n * n, -n]) for n in range(count)],
    )


CAPTURED = {**INDEXED, "reshape": RESHAPE, "many-parameters": add_up(600)}
DEVICE_ASSERTS = {"device-asserts": True}
