/* Non-maximum suppression. `boxes` has rows of (left, top, right, bottom), the best first. `kept`
 * is resized to list the rows whose IoU with each earlier kept row is at most `threshold`. */
int nms(THLongTensor *kept, THFloatTensor *boxes, float threshold);

/* Clamps every box to the bounds of an image, in-place. */
void clip(THFloatTensor *boxes, float width, float height);
