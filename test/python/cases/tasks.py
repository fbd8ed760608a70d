"""A grid of tasks, each of which writes down when it was started."""

GRID = """
func.func @order() -> tensor<{rows}x4xindex> {{
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %started = memref.alloc() : memref<index>
  memref.store %zero, %started[] : memref<index>
  %order = memref.alloc() : memref<{rows}x4xindex>
  refold.loop parallel (%row, %h) = {rows} by 1, (%column, %w) = 4 by 1 {{
    refold.loop (%block, %size) = 4 by 1 {{
      %on_diagonal = arith.cmpi eq, %block, %column : index
      scf.if %on_diagonal {{
        {number}
        memref.store %number, %order[%row, %column] : memref<{rows}x4xindex>
      }}
      refold.yield
    }}
    refold.yield
  }}
  %result = bufferization.to_tensor %order restrict : memref<{rows}x4xindex> to tensor<{rows}x4xindex>
  return %result : tensor<{rows}x4xindex>
}}
"""
COUNT_ON_ONE_THREAD = """
        %number = memref.load %started[] : memref<index>
        %next = arith.addi %number, %one : index
        memref.store %next, %started[] : memref<index>"""
ASK_THE_GPU = "%number = gpu.block_id x"


def order_of_tasks(rows, together):
    """Bands of `together` rows, from the last band on. Each starts its longest tasks first."""
    order, number = [[None] * 4 for _ in range(rows)], 0
    for first in reversed(range(0, rows, together)):
        for column in reversed(range(4)):
            for row in reversed(range(first, min(rows, first + together))):
                order[row][column], number = number, number + 1
    return order
