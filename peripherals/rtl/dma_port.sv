// One of a DMA controller's two master ports, with its arbiter for two streams (AN4031, 2.2.3 and 3.1.1).
// An access takes a cycle each for arbitration, the address and the bus matrix, and then its data cycles.
module dma_port (
    input logic clock,
    input logic [1:0] requests,
    input logic [1:0] levels[2],  // Of priority.
    input logic [6:0] lengths[2],  // In data cycles.
    input logic [1:0] blocked,  // Another master has the slave that the stream wants.
    input logic [1:0] dropped,  // The stream stops at this edge.
    output logic [1:0] granted,
    output logic [1:0] serving,
    output logic [1:0] data_cycle,
    output logic [1:0] last_cycle
);
  typedef enum logic [1:0] {IDLE, ADDRESS, MATRIX, DATA} phase_t;

  phase_t phase = IDLE;
  logic owner = 0;
  logic [6:0] left = 0;
  logic [1:0] competing;

  assign serving = phase == IDLE ? 0 : 2'b01 << owner;
  assign data_cycle = phase == DATA ? serving & ~blocked : 0;
  assign last_cycle = left == 1 ? data_cycle : 0;

  // The next arbitration falls in the last data cycle, with the stream being served masked.
  assign competing = phase == IDLE || last_cycle != 0 ? requests & ~serving : 0;
  assign granted = competing != 2'b11 ? competing : levels[1] > levels[0] ? 2'b10 : 2'b01;

  always_ff @(posedge clock) begin
    if ((granted & ~dropped) != 0) begin
      phase <= ADDRESS;
      owner <= granted[1];
      left  <= lengths[granted[1]];
    end else if (last_cycle != 0 || (serving & dropped) != 0) phase <= IDLE;
    else if (phase == ADDRESS) phase <= MATRIX;
    else if (phase == MATRIX) phase <= DATA;
    else if (data_cycle != 0) left <= left - 1;
  end
endmodule
