"""The dialogue of `controller jog`, which finds the axes' directions and the travel with an operator's eyes."""
