void THTensor_(indexSelect)(THTensor *out, THTensor *src, int dim, THLongTensor *index)
{
    th_raise_if(index_select(REF(out), REF(src), dim, LONG_REF(index)));
}

void THTensor_(indexCopy)(THTensor *self, int dim, THLongTensor *index, THTensor *src)
{
    th_raise_if(index_update(REF(self), dim, LONG_REF(index), REF(src), TH_UPDATE_REPLACE));
}

void THTensor_(indexAdd)(THTensor *self, int dim, THLongTensor *index, THTensor *src)
{
    th_raise_if(index_update(REF(self), dim, LONG_REF(index), REF(src), TH_UPDATE_ADD));
}

void THTensor_(indexFill)(THTensor *self, int dim, THLongTensor *index, real value)
{
    th_raise_if(index_fill(REF(self), dim, LONG_REF(index), &value));
}

void THTensor_(gather)(THTensor *out, THTensor *src, int dim, THLongTensor *index)
{
    th_raise_if(gather(REF(out), REF(src), dim, LONG_REF(index)));
}

void THTensor_(scatter)(THTensor *self, int dim, THLongTensor *index, THTensor *src)
{
    th_raise_if(scatter(REF(self), dim, LONG_REF(index), REF(src), NULL, TH_UPDATE_REPLACE));
}

void THTensor_(scatterAdd)(THTensor *self, int dim, THLongTensor *index, THTensor *src)
{
    th_raise_if(scatter(REF(self), dim, LONG_REF(index), REF(src), NULL, TH_UPDATE_ADD));
}

void THTensor_(scatterFill)(THTensor *self, int dim, THLongTensor *index, real value)
{
    th_raise_if(scatter(REF(self), dim, LONG_REF(index), REF(NULL), &value, TH_UPDATE_REPLACE));
}

void THTensor_(maskedSelect)(THTensor *out, THTensor *src, THByteTensor *mask)
{
    th_raise_if(masked_select(REF(out), REF(src), mask));
}

void THTensor_(maskedCopy)(THTensor *self, THByteTensor *mask, THTensor *src)
{
    th_raise_if(masked_copy(REF(self), mask, REF(src)));
}

void THTensor_(maskedFill)(THTensor *self, THByteTensor *mask, real value)
{
    th_raise_if(masked_fill(REF(self), mask, &value));
}

void THTensor_(nonzero)(THLongTensor *out, THTensor *x)
{
    th_raise_if(nonzero(LONG_REF(out), REF(x)));
}
