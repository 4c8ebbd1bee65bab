// A home-made pad: twelve buttons on a shift register, as two 74HC165s would make it. While nss is low the
// register follows the buttons. Once it is high, each rising edge of sck brings the next button to miso,
// which is low if that one is held.
module shift_pad (
    input  nss,
    input  sck,
    output miso,
    input  pad1_a, pad1_b, pad1_x, pad1_y, pad1_l, pad1_r, pad1_select, pad1_start,
    input  pad1_up, pad1_down, pad1_left, pad1_right
);
  wire [11:0] buttons = {
    pad1_right, pad1_left, pad1_down, pad1_up, pad1_start, pad1_select,
    pad1_r, pad1_l, pad1_y, pad1_x, pad1_b, pad1_a
  };
  logic [11:0] loaded;
  logic [3:0] sent;

  always_ff @(posedge nss) loaded <= buttons;

  always_ff @(posedge sck or negedge nss)
    if (!nss) sent <= 0;
    else if (sent < 12) sent <= sent + 1;

  assign miso = !(nss ? sent < 12 && loaded[sent] : buttons[0]);
endmodule
