## Coordinate `i` of this thread's point, to read or to assign.
#macro x(i)
{{ ("point[" ~ i ~ "]") if in_registers else ("states[state_index(" ~ i ~ ")]") }}
#endmacro

## Runs its body with `i` at each coordinate. Registers need constant indices, so for them it is all unrolled.
#macro each_coordinate()
#set quads = 0 if in_registers else dimension // 4
#if quads > 0
for (var quad = 0u; quad < {{ quads }}; quad++) {
#for offset in range(4)
{ let i = 4 * quad + {{ offset }}; {{ caller() }} }
#endfor
}
#endif
#for value in range(4 * quads, dimension)
{ const i = {{ value }}u; {{ caller() }} }
#endfor
#endmacro
