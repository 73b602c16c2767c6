/* Non-maximum suppression. `boxes` has rows of (left, top, right, bottom), the best first. `kept`
 * is resized to list the rows that overlap no earlier kept row by more than `threshold`. */
int nms(THLongTensor *kept, THFloatTensor *boxes, float threshold);

/* Moves every box inside an image, in place. */
void clip(THFloatTensor *boxes, float width, float height);
